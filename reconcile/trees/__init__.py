"""Array trees, Newick, clade graphs and starting trees."""
