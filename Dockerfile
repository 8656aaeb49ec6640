FROM python:3.13-slim

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

COPY requirements/runtime.txt /src/requirements/
RUN pip install --no-deps -r /src/requirements/runtime.txt

COPY pyproject.toml README.md LICENSE /src/
COPY shared /src/shared
COPY api /src/api
COPY worker /src/worker
RUN pip install --no-deps /src \
    && useradd --create-home --uid 10001 tsnemble \
    && install -d -o tsnemble /store /cache

# A new volume takes its owner from the folder that it is mounted on.
USER 10001
WORKDIR /home/tsnemble
ENV TSNEMBLE_STORE=/store NUMBA_CACHE_DIR=/cache
EXPOSE 8000
CMD ["tsnemble", "serve", "--host", "0.0.0.0"]
