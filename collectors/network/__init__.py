"""The server's sockets and links."""
