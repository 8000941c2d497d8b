"""What a server's process is called."""

SERVER_NAMES = ("mysqld", "mariadbd", "mysqld-debug")
