<?php
// The site's settings. The address and the database come from the environment.
define('DB_HOST', getenv('WP_DB_HOST'));
define('DB_USER', getenv('WP_DB_USER'));
define('DB_PASSWORD', getenv('WP_PASSWORD'));
define('DB_NAME', 'test');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', getenv('WP_URL'));
define('WP_SITEURL', WP_HOME);
$table_prefix = 'wp_';

// No update checks, no scheduled work, no outward requests and no mail.
define('AUTOMATIC_UPDATER_DISABLED', true);
define('DISABLE_WP_CRON', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn () => new WP_Error('off', 'This site makes no requests.'));
add_filter('pre_wp_mail', '__return_false');
// Pages name no other host, so that a browser requests nothing from one.
add_filter('pre_option_show_avatars', '__return_zero');
add_filter('wp_resource_hints', '__return_empty_array');
add_action('init', fn () => remove_action('wp_head', 'print_emoji_detection_script', 7));
// The web server sends every unknown path to index.php.
add_filter('got_url_rewrite', '__return_true');

require_once ABSPATH . 'wp-settings.php';
