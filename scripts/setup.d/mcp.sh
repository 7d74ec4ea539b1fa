# The official Python client of the Model Context Protocol.
pypi mcp-python "mcp>=2.4,<3"
