"""Row blocks, the back ends that run them, and the numerical methods written on top."""
