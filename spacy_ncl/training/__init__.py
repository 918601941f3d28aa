"""The steps that project.yml calls. Private."""
