FROM python:3.11-slim

COPY requirements.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps --no-build-isolation /source \
    && useradd --system --uid 10001 --create-home sayso \
    && install --directory --owner sayso --mode 700 /data

USER sayso
ENV SAYSO_DATA_DIR=/data PYTHONUNBUFFERED=1
VOLUME /data
# Modules in SAYSO_AGENTS are imported from here. Mount yours, or copy them in with an image of your own.
WORKDIR /agents
EXPOSE 8000

ENTRYPOINT ["sayso"]
CMD ["serve", "--host", "0.0.0.0"]
