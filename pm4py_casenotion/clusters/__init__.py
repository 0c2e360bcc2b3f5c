"""Object clustering and outlier detection (Kopka and Kudelka, 2019)."""
