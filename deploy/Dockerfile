# From the top of the repository: docker build -f deploy/Dockerfile -t seconder .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/seconder \
    && /opt/seconder/bin/pip install --no-cache-dir --constraint /source/requirements-dev.txt '/source[postgres,traces]'

FROM python:3.12-slim
COPY --from=build /opt/seconder /opt/seconder
RUN useradd --system --uid 10001 --home-dir /data seconder && install -d -o seconder -m 700 /data
USER 10001
ENV PATH=/opt/seconder/bin:$PATH SECONDER_DATA_DIR=/data SECONDER_LOG_FORMAT=json
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["seconder"]
CMD ["up", "--host", "0.0.0.0"]
