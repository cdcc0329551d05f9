# The HTTP service, reachable inside the Kubernetes cluster only, and only with its token.
# Fill in every CHANGE-ME, then: kubectl apply -f kuberay/service.yaml
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: stylejobs
spec:
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {enable_access_log: false}
    applications:
      - name: stylejobs
        route_prefix: /
        import_path: stylejobs.cluster.service:build
        args:
          models: ["s3://CHANGE-ME/run/model"]
  rayClusterConfig:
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
          nodeSelector: &lasting {karpenter.sh/capacity-type: on-demand}
          containers:
            - <<: &ray
                name: ray
                image: CHANGE-ME/stylejobs:0.1.0
                envFrom:
                  - secretRef: {name: stylejobs-storage}
                  - secretRef: {name: stylejobs-token}
              resources:
                limits: {cpu: 2, memory: 8Gi}
    workerGroupSpecs:
      # Not on spot instances: a lost scorer would keep callers waiting for a new node.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            nodeSelector: *lasting
            tolerations: [{key: nvidia.com/gpu, operator: Exists}]
            containers:
              - <<: *ray
                resources:
                  limits: {cpu: 6, memory: 24Gi, nvidia.com/gpu: 1}
