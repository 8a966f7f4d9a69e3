"""The handlers carry out the socket's methods. Each file holds one group of them."""
