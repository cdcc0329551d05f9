"""The Ray Serve application. `stylejobs serve` starts the same one on a private Ray.

serve run --app-dir serve app:app models=/shared/change/model,/shared/verify/model
serve run serve/config.yaml
serve deploy serve/config.yaml
"""

from stylejobs.cluster.service import build as app

__all__ = ["app"]
