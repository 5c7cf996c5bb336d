#!/bin/sh
# Makes the two buckets, and a user for each policy. It can be run again, also to change a password.
set -eu
policies="$(dirname "$0")/../policies"

tries=30
until mc alias set local "$MINIO_URL" "$MINIO_ROOT_USER" "$MINIO_ROOT_PASSWORD"; do
    # The server may still be starting.
    tries=$((tries - 1))
    [ "$tries" -gt 0 ] || exit 1
    sleep 2
done
mc mb --ignore-existing local/chartlake-scans local/chartlake-lake

add_user() {
    mc admin policy create local "$1" "$policies/$1.json"
    mc admin user add local "$1" "$2"
    mc admin policy attach local "$1" --user "$1"
}

add_user pipeline "$PIPELINE_SECRET_KEY"
add_user knowledge-base-reader "$READER_SECRET_KEY"
add_user reviewer "$REVIEWER_SECRET_KEY"
