"""What the end-to-end tests share. bench/ and scripts/ reach it through a symbolic link."""
