# From the checkout's root: docker build -f deploy/Dockerfile -t labctl .
FROM python:3.15-slim AS build
COPY . /source
RUN python -m venv /opt/labctl \
    && /opt/labctl/bin/pip install --no-cache-dir --only-binary :all: -c /source/constraints.txt "/source[postgresql]"

FROM python:3.15-slim
RUN useradd --system --uid 10001 --create-home labctl && install -d -o labctl -m 700 /var/lib/labctl
COPY --from=build /opt/labctl /opt/labctl
ENV PATH=/opt/labctl/bin:$PATH LABCTL_HOME=/var/lib/labctl MPLCONFIGDIR=/tmp/matplotlib
USER labctl
VOLUME /var/lib/labctl
EXPOSE 8765
HEALTHCHECK --interval=60s --start-period=30s CMD ["labctl", "bench", "status"]
ENTRYPOINT ["labctl"]
CMD ["serve", "--sim", "--host", "0.0.0.0"]
