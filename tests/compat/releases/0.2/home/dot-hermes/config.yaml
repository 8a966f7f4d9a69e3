memory:
  provider: memoryd
mcp_servers:
  memoryd:
    command: @PYTHON@
    args:
    - -P
    - -m
    - memoryd
    - -C
    - @ROOT@
    - mcp
    - --client
    - hermes
    env:
      MEMORYD_HOME: @HOME@
mcp_discovery_timeout: 30
