package sourcetest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/winnow-project/winnow/internal/testenv"
)

// The environment variables that hold the paths of the servers' programs.
const (
	MariaDBVariable = "WINNOW_MARIADBD"
	MySQLVariable   = "WINNOW_MYSQLD"
)

// User may sign in to a Database with the privileges that a source needs, and to a Kafka with SASL.
const User = "winnow"

// Database is a MariaDB or MySQL server with a binlog that can be followed, and an empty database named shop.
type Database struct {
	Process
	Address  string
	Password string // of User
	// Certificate is a PEM file that vouches for the server.
	Certificate string
	MariaDB     bool
}

// StartDatabase starts a new server in dir. The program is mariadbd or MySQL's mysqld, and options override the usual ones.
func StartDatabase(program, dir string, options ...string) (*Database, error) {
	addresses, err := testenv.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	d := &Database{Address: addresses[0], Password: rand.Text(), MariaDB: filepath.Base(program) == "mariadbd"}
	if d.Certificate, err = writeCertificate(dir); err != nil {
		return nil, err
	}
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--user=" + me.Username, "--tmpdir=" + dir}
	install := append([]string{program}, append(common, "--initialize-insecure", "--skip-log-bin")...)
	if d.MariaDB {
		script := filepath.Join(filepath.Dir(program), "..", "bin", "mariadb-install-db")
		install = append([]string{script}, append(common, "--auth-root-authentication-method=normal", "--skip-test-db",
			"--skip-name-resolve", "--innodb-log-file-size=32M")...)
	}
	if err := runOnce(install...); err != nil {
		return nil, err
	}
	// Root has no password, and so is left only the socket, in a folder that is the caller's own.
	setup := filepath.Join(dir, "setup.sql")
	account := fmt.Sprintf("'%s'@'127.0.0.1'", User)
	err = os.WriteFile(setup, fmt.Appendf(nil, `DROP USER IF EXISTS 'root'@'127.0.0.1', 'root'@'::1';
CREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;
CREATE USER IF NOT EXISTS %[1]s IDENTIFIED BY '%[2]s';
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s;
GRANT SELECT%[3]s ON shop.* TO %[1]s;
`, account, d.Password, map[bool]string{false: ", LOCK TABLES"}[d.MariaDB]), 0o600)
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(d.Address)
	d.dir, d.command = dir, append([]string{program}, append(common,
		"--bind-address=127.0.0.1", "--port="+port, "--socket="+d.socket(dir), "--skip-name-resolve", "--init-file="+setup,
		"--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL", "--default-time-zone=-07:00",
		"--ssl-cert="+d.Certificate, "--ssl-key="+d.Certificate, "--loose-mysqlx=OFF", "--performance-schema=OFF",
		// Commits survive a kill of the process, which is all that a test can do to it.
		"--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0", "--loose-innodb-log-file-size=32M")...)
	d.command = append(d.command, options...)
	d.ready = func() error {
		conn, err := d.Connect()
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return d, d.Start()
}

func (d *Database) socket(dir string) string { return filepath.Join(dir, "socket") }

// Connect returns a connection to shop with every privilege.
func (d *Database) Connect() (*client.Conn, error) {
	conn, err := client.Connect(d.socket(d.dir), "root", "", "shop")
	if err != nil {
		return nil, err
	}
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
