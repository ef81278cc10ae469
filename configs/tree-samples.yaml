# Bootstrap or MCMC trees in place of alignments.
species_tree: species.nwk
outgroup: [Platypus]  # roots the species tree, if it is unrooted
gene_trees: mrbayes/*.t  # family.run1.t and family.run2.t are pooled; or a folder of .ufboot, .ale ...
burn_in: 0.25  # of each file; the default for MCMC output, where bootstraps lose nothing
species_pattern: '_([A-Za-z]+)$'  # for names like ADH1_Platypus
output: results/
