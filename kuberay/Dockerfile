# The image of every pod. From the checkout's root:
#
#   docker build -f kuberay/Dockerfile -t REGISTRY/stylejobs:0.1.0 .
FROM rayproject/ray:2.61.0-py314-gpu
COPY --chown=ray pyproject.toml README.md project/
COPY --chown=ray stylejobs project/stylejobs
RUN pip install --no-cache-dir torch==2.16.0 ./project
