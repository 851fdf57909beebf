FROM node:22-slim AS dashboard
WORKDIR /src/frontend
COPY frontend/package.json frontend/package-lock.json frontend/.npmrc ./
RUN npm ci
COPY frontend ./
RUN npm run build

FROM rust:1-slim AS agent
WORKDIR /src
COPY agent agent
# The agent embeds the catalogue and the method's constants.
COPY backend/trustbench backend/trustbench
RUN agent/build-static.sh

FROM python:3.12-slim AS service
WORKDIR /src
COPY requirements.txt ./
RUN python -m venv /opt/trustbench && /opt/trustbench/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml LICENSE ./
COPY backend/trustbench backend/trustbench
COPY migrations migrations
COPY scripts/wheel_contents.py scripts/
COPY --from=dashboard /src/frontend/dist frontend/dist
RUN /opt/trustbench/bin/pip install --no-cache-dir --no-deps .

FROM python:3.12-slim
COPY --from=service /opt/trustbench /opt/trustbench
# Beside `trustbench`, where the API looks for an agent to offer.
COPY --from=agent /src/agent/target/release/trustbench-agent /opt/trustbench/bin/
ENV PATH=/opt/trustbench/bin:$PATH PYTHONUNBUFFERED=1
RUN useradd --system --uid 10001 --create-home trustbench
USER 10001
WORKDIR /home/trustbench
EXPOSE 8000
CMD ["trustbench", "serve", "--host", "0.0.0.0", "--port", "8000"]
