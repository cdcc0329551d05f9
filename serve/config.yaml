# For `serve run` and `serve deploy`. docs/serving.md explains the limits and the token.
http_options:
  # Ray's own default is every interface. Any address but loopback needs STYLEJOBS_TOKEN in the
  # cluster's environment, or its calls are refused.
  host: 127.0.0.1
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: stylejobs
    route_prefix: /
    import_path: stylejobs.cluster.service:build
    args:
      # A change model, a verifier or both: URIs, Hub ids, or folders that every node has.
      models: [output/demo/model]
      device: auto
      max_requests: 128
