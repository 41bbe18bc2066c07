"""Work that needs no labels: scaling, prototypes, kernels and bag embeddings."""
