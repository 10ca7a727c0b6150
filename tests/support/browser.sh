#!/bin/bash
# A browser for logins: it gets an http address, follows redirects, and prints each address.
address=$1
while [[ $address =~ ^http://([^:/]+):([0-9]+)(.*)$ ]]; do
  echo "$address"
  exec 3<>"/dev/tcp/${BASH_REMATCH[1]}/${BASH_REMATCH[2]}" || exit
  printf 'GET %s HTTP/1.1\r\nHost: %s:%s\r\nConnection: close\r\n\r\n' \
    "${BASH_REMATCH[3]}" "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" >&3
  address=$(sed -n 's/^location: *\(.*\)\r$/\1/Ip' <&3)
done
