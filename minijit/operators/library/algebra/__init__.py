"""Matrix products, linear algebra and Fourier transforms."""
