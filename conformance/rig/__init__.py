"""The machinery behind the checks: adapters, launches, observers, images, the private network."""
