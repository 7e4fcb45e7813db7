"""Every built-in operator. The registry imports the families as it comes to need them."""
