"""Code that several analyses use. It imports none of them."""
