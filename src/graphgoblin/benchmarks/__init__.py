"""Methods measured on public graphs."""
