"""The loop-nest form: what every region is lowered to, and all that code generation knows."""
