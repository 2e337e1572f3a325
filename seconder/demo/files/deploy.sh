# Runs checkout at the version given.
set -e
echo "$$1" > checkout.version
exec $python -m supervisor.supervisorctl -c supervisord.conf restart checkout
