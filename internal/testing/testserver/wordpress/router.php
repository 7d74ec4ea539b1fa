<?php
// The router of "php -S". ABSPATH makes WordPress read the wp-config.php of this folder.
define('ABSPATH', __DIR__ . '/');
$file = __DIR__ . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
if (is_dir($file)) {
    $file .= '/index.php';
}
if (!is_file($file)) {
    $file = ABSPATH . 'index.php';
}
if (!str_ends_with($file, '.php')) {
    return false;
}
require $file;
