# Training on a cluster like that of cluster.yaml, which exists only while the job runs.
# Fill in every CHANGE-ME, then: kubectl apply -f kuberay/job.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: stylejobs-train
spec:
  entrypoint: >-
    stylejobs train --data s3://CHANGE-ME/corpus.zip --out s3://CHANGE-ME/run
  # If the head is lost, a new cluster runs the same command, which continues the run.
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        metadata:
          annotations: {karpenter.sh/do-not-disrupt: "true"}
        spec:
          # CHANGE-ME here and below, unless Karpenter makes your nodes.
          nodeSelector: {karpenter.sh/capacity-type: on-demand}
          containers:
            - <<: &ray
                name: ray
                image: CHANGE-ME/stylejobs:0.1.0
                envFrom: [{secretRef: {name: stylejobs-storage}}]
              resources:
                limits: {cpu: 6, memory: 24Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            nodeSelector: &spot {karpenter.sh/capacity-type: spot}
            containers:
              - <<: *ray
                resources:
                  limits: {cpu: 14, memory: 48Gi}
      - groupName: gpu
        labels: {stylejobs/gpu: "true"}  # Jobs on CPUs keep off these nodes.
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            nodeSelector: *spot
            tolerations: [{key: nvidia.com/gpu, operator: Exists}]
            containers:
              - <<: *ray
                resources:
                  limits: {cpu: 6, memory: 24Gi, nvidia.com/gpu: 1}
