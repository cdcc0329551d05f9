"""The HTTP service, but for the Ray Serve deployments that run it."""
