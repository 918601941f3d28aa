title: spacy-ncl
description: >-
  Builds the ICD-10-CM and ICD-9-CM models from their sources. Set a variable with `spacy project run all . --vars.data PATH`.
  A run that was stopped picks up at the step where it stopped. See docs/guides/training.md.

vars:
  # A local copy of the data. Whatever it lacks is downloaded, or else named and left out.
  data: data
  work: work
  assets: assets
  # icd10cm or icd9cm. The icd9cm command sets it, and the sizes that go with it.
  system: icd10cm
  # The name of a file in configs/.
  config: default
  seed: 0
  gpu_id: -1
  # "fold" searches the right, left and bilateral forms of a code as one; "apart" does not.
  sides: fold
  width: 64
  pretrain_epochs: 10
  vector_steps: 7000
  vector_width: 192
  vector_grams: 16000
  vector_pairs: 24000
  disck_mentions: 20000
  train_steps: 9000
  package_name: ncl_icd10cm
  package_version: 0.1.0
  # For the feedback step: the store, the model that links with it, and the new answers that a retraining needs.
  store: feedback.db
  store_model: icd10cm
  min_answers: 100
  # For the outside checks: dev or test.
  split: test
  # For the studies: which to run, the finished ICD-10-CM model, and COM-AID's passes over its training pairs.
  studies: ncl,disck,ours,scispacy
  study_model: icd10cm
  study_passes: 1.0
  study_workers: 2

workflows:
  all: [fetch, collect, prepare, pretrain, vectors, disck, train, ranker, evaluate, package]
  ncbi: [ncbi-build, ncbi-score]
  codiesp: [codiesp-build, codiesp-score]
  studies: [studies-fetch, studies-prepare, studies-measure]

commands:
  - name: fetch
    help: Get the sources and verify their checksums
    script:
      - python -m spacy_ncl.training fetch "${vars.work}" "${vars.assets}/sources.json" "${vars.data}" --system ${vars.system}
    outputs:
      - ${vars.work}/sources/found.json
    # It is how a change in the data is noticed.
    no_skip: true

  - name: collect
    help: Read the ontology and the aliases
    script:
      - python -m spacy_ncl.training collect "${vars.work}" "${vars.assets}" --system ${vars.system}
    deps:
      - ${vars.work}/sources/found.json
      - ${vars.assets}/.
      - spacy_ncl/training/bundled/collect.py
      - spacy_ncl/training/bundled/collect_icd9.py
      - spacy_ncl/training/bundled/collected.py
      - spacy_ncl/training/bundled/translation.py
      - spacy_ncl/training/sources
    outputs:
      - ${vars.work}/corpus

  - name: prepare
    help: Build the training examples, the vocabulary and the TF-IDF indexes
    script:
      - python -m spacy_ncl.training prepare "${vars.work}" "${vars.assets}" --sides ${vars.sides} --seed ${vars.seed}
    deps:
      - ${vars.work}/sources/found.json
      - ${vars.work}/corpus
      - ${vars.assets}/.
      - spacy_ncl/training/bundled/prepare.py
      - spacy_ncl/training/parts/labelling.py
      - spacy_ncl/training/parts/indexing.py
      - spacy_ncl/training/parts/draft.py
      - spacy_ncl/training/parts/sides.py
      - spacy_ncl/training/parts/corpus.py
      - spacy_ncl/training/bundled/assets.py
      - spacy_ncl/text/normalise.py
    outputs:
      - ${vars.work}/prepared

  - name: pretrain
    help: Pre-train word embeddings with CBOW
    script:
      - python -m spacy_ncl.training pretrain "${vars.work}" --width ${vars.width} --epochs ${vars.pretrain_epochs} --seed ${vars.seed}
    deps:
      - ${vars.work}/prepared/examples.jsonl
      - ${vars.work}/prepared/unlabelled.txt
      - ${vars.work}/prepared/model/vocabulary.safetensors
      - spacy_ncl/comaid/pretraining.py
      - spacy_ncl/training/parts/comaid.py
    outputs:
      - ${vars.work}/parts/embeddings.safetensors
      - ${vars.work}/parts/neighbours.safetensors

  - name: vectors
    help: Train the learned vectors
    script:
      - >-
        python -m spacy_ncl.training vectors "${vars.work}" --steps ${vars.vector_steps} --width ${vars.vector_width}
        --grams ${vars.vector_grams} --pairs ${vars.vector_pairs} --seed ${vars.seed} --gpu-id ${vars.gpu_id}
    deps:
      - ${vars.work}/prepared
      - spacy_ncl/training/parts/vectors.py
      - spacy_ncl/training/parts/draft.py
      - spacy_ncl/training/parts/augmentation.py
    outputs:
      - ${vars.work}/parts/draft_vectors.safetensors
      - ${vars.work}/parts/vectors.safetensors

  - name: disck
    help: Train DiscK
    script:
      - python -m spacy_ncl.training disck "${vars.work}" --mentions ${vars.disck_mentions} --seed ${vars.seed}
    deps:
      - ${vars.work}/prepared
      - spacy_ncl/training/parts/disck.py
      - spacy_ncl/training/parts/augmentation.py
      - spacy_ncl/candidates/disck.py
    outputs:
      - ${vars.work}/parts/disck.safetensors

  - name: train
    help: Train COM-AID with `spacy train`
    script:
      - python -m spacy_ncl.training assemble "${vars.work}"
      - >-
        python -m spacy train configs/${vars.config}.cfg --output "${vars.work}/trained" --gpu-id ${vars.gpu_id}
        --paths.prepared "${vars.work}/prepared" --paths.ontology "${vars.work}/assembled"
        --paths.dev "${vars.work}/prepared/dev" --system.seed ${vars.seed} --training.max_steps ${vars.train_steps}
        --components.ncl_linker.model.width ${vars.width}
    deps:
      - configs/${vars.config}.cfg
      - ${vars.work}/prepared
      - ${vars.work}/parts
      - spacy_ncl/comaid/network.py
      - spacy_ncl/comaid/objective.py
      - spacy_ncl/training/parts/augmentation.py
    outputs:
      - ${vars.work}/trained/model-last

  - name: ranker
    help: Fit the final ranker, its calibration and its threshold
    script:
      - python -m spacy_ncl.training ranker "${vars.work}" "${vars.assets}" --seed ${vars.seed}
    deps:
      - ${vars.work}/prepared
      - ${vars.work}/parts
      - ${vars.work}/trained/model-last
      - ${vars.assets}/.
      - spacy_ncl/training/parts/ranker.py
      - spacy_ncl/training/parts/calibration.py
      - spacy_ncl/training/bundled/ranker_sets.py
      - spacy_ncl/training/parts/augmentation.py
      - spacy_ncl/ranking/features.py
      - spacy_ncl/ranking/profiles.py
      - spacy_ncl/ranking/learned.py
      - spacy_ncl/ranking/confidence.py
      - spacy_ncl/linking/stages.py
    outputs:
      - ${vars.work}/model

  - name: evaluate
    help: Measure the model on the test files, and write its card
    script:
      - python -m spacy_ncl.training evaluate "${vars.work}" --assets "${vars.assets}"
    deps:
      - ${vars.work}/sources/found.json
      - ${vars.work}/model
      - spacy_ncl/linking/linker.py
      - ${vars.assets}/.
      - spacy_ncl/evaluation
      - spacy_ncl/training/bundled/publish.py
    outputs:
      - ${vars.work}/pipeline
      - ${vars.work}/report

  - name: package
    help: Build two wheels with `spacy package`, one of the linker and one that goes from a note to its encounter
    script:
      - python -c "import os, sys; os.makedirs(sys.argv[1], exist_ok=True)" "${vars.work}/packages"
      - >-
        python -m spacy package "${vars.work}/pipeline" "${vars.work}/packages" --name ${vars.package_name}
        --version ${vars.package_version} --build wheel --force
      - python -m spacy_ncl.training package-notes "${vars.work}" ${vars.package_name}_notes ${vars.package_version}
    deps:
      - ${vars.work}/pipeline
    outputs:
      - ${vars.work}/packages

  - name: bundle
    help: Make the finished model the one that ships in the package
    script:
      - python -m spacy_ncl.training bundle "${vars.work}" spacy_ncl/models docs/images
    deps:
      - ${vars.work}/pipeline
    no_skip: true

  - name: crosswalk
    help: Rebuild the package's tables that map between ICD-9-CM and ICD-10-CM
    script:
      - python -m spacy_ncl.training crosswalk "${vars.work}" spacy_ncl/ontology/crosswalk.safetensors
    deps:
      - ${vars.work}/sources/found.json
    no_skip: true

  - name: releases
    help: Rebuild the package's table of what differs between April 2026 and FY2027, from the addenda
    script:
      - >-
        python -m spacy_ncl.training releases "${vars.work}" "${vars.assets}"
        "${vars.data}/cdc/icd10cm_codes_addenda_2027.txt" "${vars.data}/cdc/icd10cm_new_headers_2027.txt"
        spacy_ncl/ontology/releases.json
    deps:
      - ${vars.work}/sources/found.json
    no_skip: true

  - name: age-limits
    help: Rebuild the package's age limits, by running a port of the Medicare Code Editor on every code
    script:
      - python -m pip install --no-deps --upgrade -r "${vars.assets}/code_editor.txt" --target "${vars.work}/code_editor"
      - python -m spacy_ncl.training age-limits "${vars.work}/code_editor" spacy_ncl/ontology/age_limits.json
    no_skip: true

  - name: icd9cm
    help: Run the whole workflow for ICD-9-CM, at sizes that keep the model under 20 MB
    script:
      - >-
        python -m spacy project run all . --vars.system icd9cm --vars.package_name ncl_icd9cm
        --vars.data "${vars.data}" --vars.work "${vars.work}/icd9cm" --vars.assets "${vars.assets}"
        --vars.seed ${vars.seed} --vars.gpu_id ${vars.gpu_id} --vars.width 48 --vars.train_steps 400
        --vars.vector_steps 2000 --vars.vector_width 96 --vars.vector_grams 8000 --vars.vector_pairs 12000
    no_skip: true

  - name: feedback
    help: Retrain on the answers in a feedback store, once enough are in
    script:
      - >-
        python -m spacy_ncl feedback retrain "${vars.store}" --model "${vars.store_model}"
        --min-answers ${vars.min_answers} --seed ${vars.seed}
    # The store itself knows what is new.
    no_skip: true

  - name: ncbi-build
    help: Build a model for MEDIC, with the NCBI Disease mentions of the earlier splits as aliases
    script:
      - python -m benchmarks.outside.ncbi convert "${vars.data}/ncbi_disease" "${vars.work}/ncbi" ${vars.split}
      - >-
        python -m spacy_ncl build "${vars.work}/ncbi/medic.obo" --aliases "${vars.work}/ncbi/aliases.tsv"
        --language en --output "${vars.work}/ncbi/model"
    deps:
      - ${vars.data}/ncbi_disease
      - benchmarks/outside/ncbi.py
      - benchmarks/outside/composites.py
      - spacy_ncl/training/vocabulary
      - spacy_ncl/training/parts
    outputs:
      - ${vars.work}/ncbi/model

  - name: ncbi-score
    help: Measure that model and character TF-IDF under BioSyn's protocol
    script:
      - python -m benchmarks.outside.ncbi score "${vars.data}/ncbi_disease" "${vars.work}/ncbi" ${vars.split}
    deps:
      - ${vars.work}/ncbi/model
    no_skip: true

  - name: codiesp-build
    help: Build a Spanish model from CodiEsp's train split
    script:
      - python -m benchmarks.outside.codiesp convert "${vars.data}/codiesp" "${vars.work}/codiesp"
      - >-
        python -m spacy_ncl build "${vars.work}/codiesp/codiesp.tsv" --aliases "${vars.data}/codiesp/train.tsv"
        --language es --output "${vars.work}/codiesp/model"
    deps:
      - ${vars.data}/codiesp/train.tsv
      - benchmarks/outside/codiesp.py
      - spacy_ncl/training/vocabulary
      - spacy_ncl/training/parts
    outputs:
      - ${vars.work}/codiesp/model

  - name: codiesp-score
    help: Measure that model and character TF-IDF
    script:
      - python -m benchmarks.outside.codiesp score "${vars.data}/codiesp" "${vars.work}/codiesp" ${vars.split}
    deps:
      - ${vars.work}/codiesp/model
    no_skip: true

  - name: studies-fetch
    help: Get the sources of ICD-9-CM, on which the variants of COM-AID are trained
    script:
      - >-
        python -m spacy_ncl.training fetch "${vars.work}/studies/icd9cm" "${vars.assets}/sources.json" "${vars.data}"
        --system icd9cm
    outputs:
      - ${vars.work}/studies/icd9cm/sources/found.json
    no_skip: true

  - name: studies-prepare
    help: Build their training pairs, with each side a concept of its own as in the paper
    script:
      - python -m spacy_ncl.training collect "${vars.work}/studies/icd9cm" "${vars.assets}" --system icd9cm
      - python -m spacy_ncl.training prepare "${vars.work}/studies/icd9cm" "${vars.assets}" --sides apart --seed ${vars.seed}
    deps:
      - ${vars.work}/studies/icd9cm/sources/found.json
      - ${vars.assets}/.
    outputs:
      - ${vars.work}/studies/icd9cm/prepared

  - name: studies-measure
    help: Rerun the experiments of both papers, and write their tables and plots
    script:
      - >-
        python -m benchmarks.studies "${vars.data}" "${vars.work}" --studies ${vars.studies} --model "${vars.study_model}"
        --passes ${vars.study_passes} --pretrain-epochs ${vars.pretrain_epochs} --seed ${vars.seed}
        --workers ${vars.study_workers}
    # It knows for itself which jobs are done.
    no_skip: true
