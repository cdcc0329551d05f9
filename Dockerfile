# PAN's calling convention with no network, as TIRA needs. The model is copied into the image.
#
#   docker build --build-arg MODEL=output/change/model -t stylejobs .
#   docker run --network none -v "$PWD/in:/in" -v "$PWD/out:/out" stylejobs detect -i /in -o /out
FROM python:3.14-slim
WORKDIR /opt/stylejobs
COPY .python-version pyproject.toml README.md LICENSE ./
COPY scripts/setup scripts/
COPY stylejobs stylejobs
RUN PIP_NO_CACHE_DIR=1 scripts/setup

ARG MODEL=output/demo/model
COPY --chmod=755 ${MODEL} model
ENV PATH=/opt/stylejobs/.venv/bin:$PATH STYLEJOBS_MODEL=/opt/stylejobs/model HF_HUB_OFFLINE=1
ENTRYPOINT ["stylejobs"]
