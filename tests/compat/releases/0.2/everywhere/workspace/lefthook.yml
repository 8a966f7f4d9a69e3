post-checkout:
  commands:
    greet:
      run: echo hello
