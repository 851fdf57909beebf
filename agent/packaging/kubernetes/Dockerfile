# The agent is static and carries its own root certificates, so the image holds nothing else.
FROM scratch
COPY --chmod=755 trustbench-agent /usr/bin/trustbench-agent
ENTRYPOINT ["/usr/bin/trustbench-agent"]
