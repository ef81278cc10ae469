# A small simulated study: `reconcile run configs/example.yaml`. Its true trees are in example/truth.
species_tree: example/species.nwk
alignments: example/alignments
mapping: example/mapping.tsv
output: example/results

# `reconcile simulate configs/example.yaml` made the folder example/ from this block.
simulate:
  species: 12
  families: 30
  sites: 120
  duplications: 0.4
  losses: 0.4
