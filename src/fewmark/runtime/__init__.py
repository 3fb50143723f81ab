"""Running tasks on threads or a cluster, and keeping their results."""
