"""`fuse`: nowcasts from data streams."""
