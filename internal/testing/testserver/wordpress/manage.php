<?php
// Changes the site through WordPress's own functions: php manage.php ACTION.
// Standard input has a JSON list of arguments; the action runs once for each,
// and standard output gets the list of results.
define('ABSPATH', __DIR__ . '/');
define('WP_INSTALLING', $argv[1] === 'install');
$_SERVER['HTTP_HOST'] = substr(getenv('WP_URL'), strlen('http://'));
require ABSPATH . 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

function or_throw($result)
{
    if (is_wp_error($result) || !$result) {
        throw new Exception(is_wp_error($result) ? $result->get_error_message() : 'WordPress refused the change');
    }
    return $result;
}

function user_id(string $name): int
{
    $login = 'u' . substr(md5($name), 0, 8);
    return username_exists($login) ?: or_throw(wp_insert_user(
        ['user_login' => $login, 'user_pass' => getenv('WP_PASSWORD'), 'display_name' => $name, 'role' => 'author'],
    ));
}

$actions = [
    'install' => function (string $title) {
        wp_install($title, 'admin', 'admin@example.com', true, '', getenv('WP_PASSWORD'));
        foreach (get_posts(['post_type' => 'any', 'post_status' => 'any']) as $sample) {
            wp_delete_post($sample->ID, true);
        }
        update_option('permalink_structure', '/%postname%/');
        delete_option('rewrite_rules');
    },
    'save_post' => function (array $post) {
        kses_remove_filters();
        $id = or_throw(wp_insert_post(wp_slash([
            'ID' => $post['ID'], 'post_status' => 'publish', 'comment_status' => 'open',
            'post_title' => $post['Title'], 'post_content' => $post['Content'], 'post_name' => $post['Slug'],
            'post_date' => gmdate('Y-m-d H:i:s', strtotime($post['Date'])),
            'post_author' => user_id($post['Author']),
            'post_category' => $post['Category'] ? [wp_create_category($post['Category'])] : [],
            'tags_input' => $post['Tags'] ?? [],
        ]), true));
        return ['ID' => $id, 'URL' => get_permalink($id), 'Slug' => get_post($id)->post_name] + $post;
    },
    'delete_post' => fn (int $id) => or_throw(wp_delete_post($id, true)),
    'save_comment' => function (array $comment) {
        $row = wp_slash([
            'comment_ID' => $comment['ID'], 'comment_post_ID' => $comment['Post'], 'comment_parent' => $comment['Parent'],
            'comment_author' => $comment['Author'], 'comment_content' => $comment['Content'], 'comment_approved' => 1,
        ]);
        if ($comment['ID']) {
            or_throw(wp_update_comment($row, true));
            return $comment;
        }
        return ['ID' => or_throw(wp_insert_comment($row))] + $comment;
    },
    'switch_theme' => function (string $name) {
        or_throw(wp_get_theme($name)->exists());
        switch_theme($name);
    },
    'set_option' => fn (array $option) => update_option(...$option),
];
echo json_encode(array_map($actions[$argv[1]], json_decode(stream_get_contents(STDIN), true)));
