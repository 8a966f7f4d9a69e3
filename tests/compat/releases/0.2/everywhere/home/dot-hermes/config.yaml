memory:
  provider: memoryd
mcp_discovery_timeout: 30
mcp_servers:
  memoryd:
    command: @PYTHON@
    args:
    - -P
    - -m
    - memoryd
    - mcp
    - --client
    - hermes
    env:
      MEMORYD_HOME: @HOME@
