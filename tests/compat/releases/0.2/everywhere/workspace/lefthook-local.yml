# Made by `memoryd connect git`. `memoryd disconnect git` removes it, unless you have edited it.
post-checkout:
  commands:
    memoryd:
      run: |-
        (/bin/sh "$(git rev-parse --git-common-dir)/memoryd/hook" post-checkout) </dev/null >/dev/null 2>&1 || :
