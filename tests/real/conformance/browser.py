#!/usr/bin/env python3
"""A browser whose user agrees to everything: it follows the redirects."""

import sys
import urllib.request

urllib.request.urlopen(sys.argv[1]).read()
