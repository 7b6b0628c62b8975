"""Build with `sphinx-build -W doc doc/_build`."""

from sklearn_ice import __version__

project = "sklearn_ice"
release = __version__
exclude_patterns = ["_build", "examples"]
extensions = ["sphinx.ext.autodoc", "numpydoc", "sphinx_gallery.gen_gallery"]

autodoc_typehints = "none"
default_role = "literal"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "remove_config_comments": True,
    "capture_repr": ("_repr_html_",),
    "image_srcset": ["2x"],
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = html_show_sourcelink = False
html_theme_options = {"header_links_before_dropdown": 7, "navbar_align": "left"}
html_sidebars = {"**": []}
