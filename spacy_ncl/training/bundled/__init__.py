"""The steps of project.yml, which make the bundled models. Private."""
