"""The ribosomal autoencoder (RiboAE): the genetic code between genotypes and sources."""
