"""Settings, walking, the cache, the pool, `noqa` and the rounds of fixing."""
