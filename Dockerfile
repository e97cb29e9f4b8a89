FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/laurels \
    && /opt/laurels/bin/pip install --no-cache-dir --constraint requirements.txt '.[kafka]'

FROM python:3.15-slim
COPY --from=build /opt/laurels /opt/laurels
RUN useradd --uid 10001 laurels && install -d -o laurels -m 700 /data
ENV PATH=/opt/laurels/bin:$PATH LAURELS_DATA=/data LAURELS_HOST=0.0.0.0
USER 10001
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["laurels"]
CMD ["serve"]
