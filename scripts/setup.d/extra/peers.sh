# The programs that bench/ compares trawl with, and GNU time to weigh them.
debian wget2 time
pypi scrapy Scrapy==2.19.0
pypi autoscraper autoscraper==1.1.14 beautifulsoup4==4.12.3 lxml==6.2.1
