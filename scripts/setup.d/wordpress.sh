# A real application with themes: WordPress, with a classic theme and two block themes.
# Its package needs some web server. With nginx named, it does not start Apache.
debian nginx-light mariadb-server php-cli php-mysql php-xml \
  wordpress wordpress-theme-twentytwenty{one,two,three}
