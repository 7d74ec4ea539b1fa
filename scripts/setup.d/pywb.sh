# A replay tool, to check that others can read an archive.
pypi pywb pywb "setuptools<81"
