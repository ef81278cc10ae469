# The species tree is inferred with the gene trees.
species_tree: infer
# To keep a topology that you trust, and infer only its root:
#   species_tree: unrooted.nwk
#   root: infer
alignments: alignments/
mapping: mapping.tsv  # with no tree, this is what names the species
output: results/
